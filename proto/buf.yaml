version: v2
lint:
  use:
    - STANDARD
  except:
    # Enum values appear in JSON as users read them: FILLED, not STATUS_FILLED.
    - ENUM_VALUE_PREFIX
breaking:
  use:
    - WIRE_JSON
