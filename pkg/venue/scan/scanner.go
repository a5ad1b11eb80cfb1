// Package scan reads a venue's JSON and checks what it reads. Most replies are read as an Object.
// The rows on an order's path are read without allocating:
//
//	for open := s.Open('{'); open && s.More(); {
//		switch name, v := s.Name(), s.Value(); string(name) {
//		case "px":
//			row.price = v
//		}
//	}
package scan

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
)

// maxDepth bounds nesting, far above any venue's.
const maxDepth = 63

// Scanner walks one JSON document at a time, matching names exactly: a venue's
// c is not its C. It gathers values unread, so that one of the wrong type
// spoils only its own row. For the same reason it allows invalid UTF-8 and
// repeated names. After a syntax error it does nothing. Its zero value needs a Reset.
type Scanner struct {
	source []byte
	at     int
	err    error
	depth  int
	// objects has a bit for each open level, the innermost lowest: set for an object, clear for an array.
	objects uint64
	// empty means that the innermost level has had no member yet.
	empty bool
}

// Reset starts a document.
func (s *Scanner) Reset(source []byte) { *s = Scanner{source: source} }

// Finish returns the document's syntax error, if any.
func (s *Scanner) Finish() error {
	if s.peek(); s.err == nil && s.at < len(s.source) {
		return errors.New("text follows the JSON value")
	}
	return s.err
}

// peek returns the next byte that is not white space, or 0 at the end and after an error.
func (s *Scanner) peek() byte {
	for ; s.at < len(s.source); s.at++ {
		if c := s.source[s.at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *Scanner) fail() {
	switch {
	case s.err != nil:
	case s.at >= len(s.source):
		s.err = io.ErrUnexpectedEOF
	default:
		s.err = fmt.Errorf("the JSON has an unexpected %q at byte %d", s.source[s.at], s.at)
	}
	s.at = len(s.source)
}

// Open enters an object, '{', or an array, '['. It skips a value of any other kind, and returns false.
func (s *Scanner) Open(kind byte) bool {
	if s.peek() != kind {
		s.Value()
		return false
	}
	if s.depth == maxDepth {
		s.err, s.at = fmt.Errorf("the JSON is nested more than %d deep", maxDepth), len(s.source)
		return false
	}
	s.at, s.depth, s.objects, s.empty = s.at+1, s.depth+1, s.objects<<1, true
	if kind == '{' {
		s.objects |= 1
	}
	return true
}

// More reports whether the open object or array goes on, and otherwise leaves it.
func (s *Scanner) More() bool {
	c, empty := s.peek(), s.empty
	s.empty = false
	switch {
	case c == ',' && !empty:
		s.at++
		return true
	case c == "]}"[s.objects&1]:
		s.at, s.depth, s.objects = s.at+1, s.depth-1, s.objects>>1
		return false
	case empty && c != 0:
		return true
	}
	s.fail()
	return false
}

// Name reads a member's name.
func (s *Scanner) Name() []byte {
	// Binance's events have some forty names of one letter, which need no search for their end.
	if next := s.source[s.at:]; len(next) >= 4 && next[0] == '"' && next[2] == '"' && next[3] == ':' && plain[next[1]] {
		s.at += 4
		return next[1:2]
	}
	if s.peek() != '"' {
		s.fail()
		return nil
	}
	start := s.at
	escaped := s.skipString()
	end := s.at
	if s.peek() != ':' {
		s.fail()
		return nil
	}
	s.at++
	if escaped {
		return Value(s.source[start:end]).Bytes()
	}
	return s.source[start+1 : end-1]
}

// Value reads the next value, which is valid as long as the source is.
func (s *Scanner) Value() Value {
	c := s.peek()
	start := s.at
	switch c {
	case '"':
		s.skipString()
	case '{', '[':
		for open := s.Open(c); open && s.More(); s.Value() {
			if c == '{' {
				s.Name()
			}
		}
	case 't':
		s.skipWord("true")
	case 'f':
		s.skipWord("false")
	case 'n':
		s.skipWord("null")
	default:
		s.skipNumber()
	}
	if s.err != nil {
		return nil
	}
	return s.source[start:s.at]
}

// Elements calls read at each element of the next value, and reports whether
// that is an array. read must consume the element, and raw then returns its text.
func (s *Scanner) Elements(read func(raw func() []byte)) bool {
	if !s.Open('[') {
		return false
	}
	var start int
	raw := func() []byte { return s.source[start:s.at] }
	for s.More() {
		s.peek()
		start = s.at
		read(raw)
	}
	return true
}

// Rows is Elements for a whole document.
func (s *Scanner) Rows(source []byte, read func(raw func() []byte)) error {
	if s.Reset(source); !s.Elements(read) {
		return errors.Join(errors.New("the reply is not a list"), s.Finish())
	}
	return s.Finish()
}

// plain marks the bytes that stand for themselves in a string.
var plain = func() (plain [256]bool) {
	for c := ' '; c < 256; c++ {
		plain[c] = c != '"' && c != '\\'
	}
	return plain
}()

// plainRun counts the plain bytes with which eight begin, the first being the lowest.
func plainRun(word uint64) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	// Subtracting sets the high bit of a byte that was less. It borrows only from later bytes.
	special := (word - ' '*ones) | ((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones)
	return bits.TrailingZeros64(special&^word&highs) / 8
}

func (s *Scanner) skipString() (escaped bool) {
	source, at := s.source, s.at+1
	for {
		for at+8 <= len(source) {
			run := plainRun(binary.LittleEndian.Uint64(source[at:]))
			if at += run; run < 8 {
				if source[at] == '"' {
					s.at = at + 1
					return escaped
				}
				break
			}
		}
		for at < len(source) && plain[source[at]] {
			at++
		}
		if s.at = at + 1; at < len(source) && source[at] == '"' {
			return escaped
		}
		if s.at = at; !s.skipEscape() {
			s.fail()
			return escaped
		}
		at, escaped = s.at, true
	}
}

func (s *Scanner) skipEscape() bool {
	const hex = "0123456789abcdefABCDEF"
	return s.skip(`\`) && (s.skip(`"\/bfnrt`) || s.skip("u") && s.skip(hex) && s.skip(hex) && s.skip(hex) && s.skip(hex))
}

// skip passes the next byte if it is one of these.
func (s *Scanner) skip(these string) bool {
	for i := 0; i < len(these) && s.at < len(s.source); i++ {
		if s.source[s.at] == these[i] {
			s.at++
			return true
		}
	}
	return false
}

func (s *Scanner) skipWord(word string) {
	if end := s.at + len(word); end <= len(s.source) && string(s.source[s.at:end]) == word {
		s.at = end
	} else {
		s.fail()
	}
}

func (s *Scanner) skipDigits() bool {
	source, start, at := s.source, s.at, s.at
	for at < len(source) && source[at]-'0' < 10 {
		at++
	}
	s.at = at
	return at > start
}

func (s *Scanner) skipNumber() {
	s.skip("-")
	ok := s.skip("0") || s.skipDigits()
	if ok && s.at < len(s.source) && s.source[s.at] == ',' {
		return
	}
	if ok && s.skip(".") {
		ok = s.skipDigits()
	}
	if ok && s.skip("eE") {
		s.skip("+-")
		ok = s.skipDigits()
	}
	if !ok {
		s.fail()
	}
}
