"""Names the caller's OpenTelemetry span, if opentelemetry-api is installed."""

try:
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    _propagator: TraceContextTextMapPropagator | None = TraceContextTextMapPropagator()
except ImportError:
    _propagator = None


def trace_header() -> dict[str, str] | None:
    """The NATS header for the current span, or None if there is none."""
    carrier: dict[str, str] = {}
    if _propagator is not None:
        _propagator.inject(carrier)
    return {"traceparent": carrier["traceparent"]} if carrier else None
