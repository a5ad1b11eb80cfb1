package binance

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

type pair struct{ name, value string }

// frameReader parses WebSocket requests. Its strings are all cut from one copy of the frame.
type frameReader struct {
	decoder jsontext.Decoder
	input   bytes.Buffer
	frame   string
	broken  bool
	pairs   []pair // The parameters, each as the literal text that is signed.
	payload []byte
}

// read fills in r's id and parameters, and returns the method's name.
func (f *frameReader) read(frame []byte, r *request) (method string) {
	f.input.Reset()
	f.input.Write(frame)
	f.decoder.Reset(&f.input, jsontext.AllowDuplicateNames(true))
	f.frame, f.broken, f.pairs, r.id = string(frame), false, f.pairs[:0], "null"
	f.object(func(name string) {
		switch {
		case name == "params" && f.decoder.PeekKind() != 'n':
			f.object(func(name string) { f.param(r, name) })
		case name == "id":
			if id := f.value(); !f.broken && id[0] != '{' && id[0] != '[' {
				r.id = id
			} else {
				f.broken = true
			}
		case name == "method":
			method = unquote(f.value())
		default:
			f.value()
		}
	})
	if f.broken || strings.TrimSpace(f.frame[f.decoder.InputOffset():]) != "" {
		r.failed = errJSON
	}
	return strings.TrimPrefix(method, "v3/")
}

func (f *frameReader) param(r *request, name string) {
	value := unquote(f.value())
	if r.count >= maxParams {
		r.fail(errTooManyParams)
		return
	}
	before := r.sent
	if r.set(name, value); r.sent == before && paramsByName[name] != pUnknown {
		r.fail(errDuplicateParam)
	}
	f.pairs = append(f.pairs, pair{name, value})
}

// object calls member with each name of an object; member must read the value.
func (f *frameReader) object(member func(name string)) {
	if token, err := f.decoder.ReadToken(); err != nil || token.Kind() != '{' {
		f.broken = true
	}
	for !f.broken && f.decoder.PeekKind() != '}' {
		member(unquote(f.value()))
	}
	if _, err := f.decoder.ReadToken(); err != nil {
		f.broken = true
	}
}

// value returns the next value as it was written.
func (f *frameReader) value() string {
	value, err := f.decoder.ReadValue()
	if err != nil {
		f.broken = true
		return ""
	}
	end := int(f.decoder.InputOffset())
	return f.frame[end-len(value) : end]
}

func unquote(value string) string {
	if !strings.HasPrefix(value, `"`) {
		return value
	}
	if !strings.Contains(value, `\`) {
		return value[1 : len(value)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, value) // The decoder has checked it.
	return string(text)
}

// signedPayload returns what the request's signature must cover.
func (f *frameReader) signedPayload() []byte {
	slices.SortFunc(f.pairs, func(a, b pair) int { return strings.Compare(a.name, b.name) })
	f.payload = f.payload[:0]
	for _, p := range f.pairs {
		if p.name != pSignature.String() {
			f.payload = out(f.payload).raw(p.name).raw("=").raw(p.value).raw("&")
		}
	}
	return bytes.TrimSuffix(f.payload, []byte("&"))
}
