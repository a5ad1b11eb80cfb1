apiVersion: 1
providers:
  - name: Truefill
    type: file
    options: {path: /etc/grafana/dashboards}
