package pb

import "strings"

// TraceID returns the trace id in a W3C traceparent, or "" if it is not one.
func TraceID(traceparent string) string {
	const length, hexDigits = 55, "0123456789abcdef"
	if len(traceparent) != length || traceparent[2] != '-' || traceparent[35] != '-' || traceparent[52] != '-' {
		return ""
	}
	for _, part := range [...]string{traceparent[:2], traceparent[3:35], traceparent[36:52], traceparent[53:]} {
		if strings.Trim(part, hexDigits) != "" {
			return ""
		}
	}
	return traceparent[3:35]
}
