version: v2
lint:
  use:
    - STANDARD
  except:
    # Enum values appear in JSON as users read them: FILLED, not STATUS_FILLED.
    - ENUM_VALUE_PREFIX
    # A call has the same messages over NATS, HTTP and gRPC, with no wrappers.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_REQUEST_STANDARD_NAME
    - RPC_RESPONSE_STANDARD_NAME
breaking:
  use:
    - WIRE_JSON
