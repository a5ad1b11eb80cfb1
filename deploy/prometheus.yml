global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: truefill
    scheme: https
    tls_config: {ca_file: secrets/ca.pem}
    basic_auth: {username: prometheus, password_file: secrets/password}
    static_configs:
      - targets:
          - ingest-1:17501
          - ingest-2:17502
          - fsm-1:17503
          - fsm-2:17503
          - reconciler-1:17504
          - reconciler-2:17504
          - projector-1:17505
          - projector-2:17505
