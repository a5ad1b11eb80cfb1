"""The messages of the schema, generated from proto/ by `make generate`."""
