package pb

// Final reports whether an order with this status has ended.
func (s Status) Final() bool {
	return s == Status_FILLED || s == Status_CANCELED || s == Status_REJECTED || s == Status_EXPIRED
}

// Done reports whether the order has ended and all its fills are in.
func (o *Order) Done() bool { return o.GetStatus().Final() && o.GetFillsComplete() }

// KindName is the name of the event's kind as the schema spells it, such as "traded".
func (e *Event) KindName() string {
	message := e.ProtoReflect()
	field := message.WhichOneof(message.Descriptor().Oneofs().Get(0))
	if field == nil {
		return "unknown"
	}
	return string(field.Name())
}

// Fact returns what the venue said, for a reported or traded event.
func (e *Event) Fact() *VenueFact {
	if fact := e.GetTraded(); fact != nil {
		return fact
	}
	return e.GetReported()
}
