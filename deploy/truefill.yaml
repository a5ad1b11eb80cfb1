# The configuration of every service in docker-compose.yml, which sets the variables.
# After a change of accounts, run `make secrets` again: see docs/deploy.md.
accounts:
  - name: sim
    venue: binance
    environment: sim
    rest_url: ${SIM_URL}
    lag_allowance: 3s # Only for the simulator, whose records do not trail. Leave it out for an exchange.
    # From deploy/secrets/trading-keys.env and read-only-keys.env.
    api_key: {env: SIM_API_KEY}
    api_secret: {env: SIM_API_SECRET}
    read_only_api_key: {env: SIM_READ_ONLY_API_KEY}
    read_only_api_secret: {env: SIM_READ_ONLY_API_SECRET}

nats:
  url: ${NATS_URL}
  ca_file: secrets/ca.pem
  user: ${NATS_USER}
  password: {env: NATS_PASSWORD}
  system_user: system
  system_password: {env: NATS_SYSTEM_PASSWORD}

clickhouse:
  url: clickhouse://writer@${CLICKHOUSE_ADDRESS}/truefill
  password: {env: CLICKHOUSE_WRITER_PASSWORD}
  analyst_url: clickhouse://analyst@${CLICKHOUSE_ADDRESS}/truefill
  analyst_password: {env: CLICKHOUSE_ANALYST_PASSWORD}

listen: ${LISTEN_IP}
tls:
  cert_file: secrets/cert.pem
  key_file: secrets/key.pem
  ca_file: secrets/ca.pem
  host: 127.0.0.1
ports:
  ingest: ${INGEST_PORT}
  fsm: ${FSM_PORT}
  reconciler: ${RECONCILER_PORT}
  projector: ${PROJECTOR_PORT}

tracing:
  viewer: http://127.0.0.1:17533/trace/
