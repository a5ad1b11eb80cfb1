package pb

var hexDigits = func() (digits [256]bool) {
	for _, c := range "0123456789abcdef" {
		digits[c] = true
	}
	return digits
}()

// TraceID returns the trace id in a W3C traceparent, or "" if it is not one.
func TraceID(traceparent string) string {
	const length = 55
	if len(traceparent) != length || traceparent[2] != '-' || traceparent[35] != '-' || traceparent[52] != '-' {
		return ""
	}
	for _, part := range [...]string{traceparent[:2], traceparent[3:35], traceparent[36:52], traceparent[53:]} {
		for _, c := range []byte(part) {
			if !hexDigits[c] {
				return ""
			}
		}
	}
	return traceparent[3:35]
}
