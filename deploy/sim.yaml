# The simulator's certificate, for its --listen-tls in docker-compose.yml.
tls:
  cert_file: secrets/cert.pem
  key_file: secrets/key.pem
