package binance

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/truefill/truefill/pkg/dec"
	"github.com/truefill/truefill/pkg/venue"
)

// lenient keeps one row's bad text from failing its neighbours.
var lenient = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}

// scanner walks one JSON document at a time, matching names exactly: Binance's
// c is not its C. It gathers values unread, so that one of the wrong type
// spoils only its own row. After a syntax error it does nothing.
type scanner struct {
	source  []byte
	input   bytes.Buffer
	decoder jsontext.Decoder
	err     error
}

func (s *scanner) reset(source []byte) {
	s.source, s.err = source, nil
	s.input = *bytes.NewBuffer(source)
	s.decoder.Reset(&s.input, lenient...)
}

// finish returns the document's syntax error, if any.
func (s *scanner) finish() error {
	switch {
	case errors.Is(s.err, io.EOF):
		return io.ErrUnexpectedEOF
	case s.err == nil && len(bytes.TrimSpace(s.source[s.decoder.InputOffset():])) > 0:
		return errors.New("text follows the JSON value")
	}
	return s.err
}

// value reads the next value, which is valid as long as the source is.
func (s *scanner) value() value {
	if s.err != nil {
		return nil
	}
	var v jsontext.Value
	if v, s.err = s.decoder.ReadValue(); s.err != nil {
		return nil
	}
	end := int(s.decoder.InputOffset())
	return s.source[end-len(v) : end]
}

// open enters an object or an array. It skips a value of any other kind, and returns false.
func (s *scanner) open(kind jsontext.Kind) bool {
	if s.err != nil || s.decoder.PeekKind() != kind {
		s.value()
		return false
	}
	_, s.err = s.decoder.ReadToken()
	return s.err == nil
}

// more reports whether the open object or array goes on, and otherwise leaves it.
func (s *scanner) more() bool {
	if s.err != nil {
		return false
	}
	if kind := s.decoder.PeekKind(); kind != '}' && kind != ']' && kind != 0 {
		return true
	}
	_, s.err = s.decoder.ReadToken()
	return false
}

// name reads a member's name.
func (s *scanner) name() []byte { return s.value().bytes() }

// rows calls read at each element of a document that is an array. read must
// consume the element, and raw then returns its text.
func (s *scanner) rows(source []byte, read func(raw func() []byte)) error {
	s.reset(source)
	if !s.open('[') {
		return errors.Join(errors.New("the reply is not a list"), s.finish())
	}
	var start int64
	raw := func() []byte { return bytes.TrimLeft(source[start:s.decoder.InputOffset()], ", \t\r\n") }
	for s.more() {
		start = s.decoder.InputOffset()
		read(raw)
	}
	return s.finish()
}

// value is the JSON text of one value, or nil for one that is absent.
type value []byte

// bytes is a string's contents, nothing for null, and the text of anything else.
func (v value) bytes() []byte {
	switch {
	case len(v) == 0 || v[0] == 'n':
		return nil
	case v[0] != '"':
		return v
	case bytes.IndexByte(v, '\\') < 0:
		return v[1 : len(v)-1]
	}
	// Invalid UTF-8, the only error left, is replaced.
	unquoted, _ := jsontext.AppendUnquote(nil, []byte(v))
	return unquoted
}

func (v value) is(text string) bool { return string(v.bytes()) == text }

func (v value) text(limit int) string {
	b := v.bytes()
	if len(b) <= limit && utf8.Valid(b) {
		return string(b)
	}
	return venue.Text(string(b[:min(len(b), limit+utf8.UTFMax)]), limit)
}

func (v value) integer() (int64, bool) {
	b := v.bytes()
	if len(b) == 0 {
		return 0, false
	}
	n, err := strconv.ParseInt(string(b), 10, 64)
	return n, err == nil
}

// lastMilli is in 2200. A later time is taken for nonsense, or for the wrong unit.
const lastMilli = 7_258_118_400_000

// time is zero for a time that is absent or impossible.
func (v value) time() time.Time {
	if ms, ok := v.integer(); ok && ms > 0 && ms < lastMilli {
		return time.UnixMilli(ms)
	}
	return time.Time{}
}

// converter turns one row's values into checked ones, and keeps the first problem.
type converter struct{ err error }

func (c *converter) fail(what string, v value, problem string) {
	switch {
	case c.err != nil:
	case len(v.bytes()) == 0:
		c.err = fmt.Errorf("the %s is missing", what)
	default:
		c.err = fmt.Errorf("the %s, %q, %s", what, v.text(venue.MaxName), problem)
	}
}

func (c *converter) decimal(what string, v value) dec.D {
	d, err := dec.Parse(string(v.bytes()))
	if err != nil {
		c.fail(what, v, "is not an amount that can be held exactly")
	}
	return d
}

func (c *converter) amount(what string, v value) dec.D {
	d := c.decimal(what, v)
	if d.IsNeg() {
		c.fail(what, v, "is negative")
	}
	return d
}

func (c *converter) positive(what string, v value) dec.D {
	d := c.decimal(what, v)
	if !d.IsPos() {
		c.fail(what, v, "is not above zero")
	}
	return d
}

// optional reads an amount that is absent, or 0, where it does not apply. It is then empty.
func (c *converter) optional(what string, v value) string {
	if len(bytes.Trim(v.bytes(), "0.")) == 0 {
		return ""
	}
	if d := c.amount(what, v); d.IsPos() {
		return d.String()
	}
	return ""
}

// id leaves room to add 1, for paging.
func (v value) id() (int64, bool) {
	n, ok := v.integer()
	return n, ok && n >= 0 && n < 1<<63-1
}

func (c *converter) id(what string, v value) string {
	n, ok := v.id()
	if !ok {
		c.fail(what, v, "is not an id")
	}
	return strconv.FormatInt(n, 10)
}

// label reads an identifier, which would name something else if it were cut or mended.
func (c *converter) label(what string, v value) string {
	b := v.bytes()
	if len(b) > 0 && (v[0] != '"' || len(b) > venue.MaxName || !utf8.Valid(b)) {
		c.fail(what, v, "is not a short text")
		return ""
	}
	return string(b)
}
