package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/truefill/truefill/pkg/pb"
	"github.com/truefill/truefill/pkg/pbjson"
)

// Limits on a file of intents.
const (
	maxFileIntents = 10_000
	maxFileBytes   = 16 << 20
)

// readIntentFile reads all of a file's intents, or none. The path - is standard input.
func readIntentFile(path string) (intents []*pb.Intent, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	intents, refusal := readIntents(text)
	if refusal != nil {
		refusal.Message = fmt.Sprintf("nothing was placed: %s: %s", file.Name(), refusal.GetMessage())
		return nil, refusal
	}
	return intents, nil
}

// readIntents reads JSON objects, one after another or in an array.
func readIntents(text []byte) ([]*pb.Intent, *pb.Refusal) {
	if len(text) > maxFileBytes {
		return nil, pb.Refuse(pb.CodeTooLarge, "it is larger than %d MiB", maxFileBytes>>20)
	}
	var intents []*pb.Intent
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		line := func(start int64) int {
			return 1 + bytes.Count(text[:len(text)-len(bytes.TrimLeft(text[start:], " \t\r\n"))], []byte("\n"))
		}
		start := decoder.InputOffset()
		var value json.RawMessage
		err := decoder.Decode(&value)
		objects := []json.RawMessage{value}
		if err == nil && value[0] == '[' {
			objects = nil
			err = json.Unmarshal(value, &objects)
		}
		switch {
		case errors.Is(err, io.EOF) && len(intents) == 0:
			return nil, pb.Refuse(pb.CodeMalformed, "it holds no intent")
		case errors.Is(err, io.EOF):
			return intents, nil
		case err != nil:
			return nil, pb.Refuse(pb.CodeMalformed, "what starts on line %d is not JSON: %v", line(start), err)
		case len(intents)+len(objects) > maxFileIntents:
			return nil, pb.Refuse(pb.CodeTooLarge, "it holds more than %d intents", maxFileIntents)
		}
		for _, object := range objects {
			intent := &pb.Intent{}
			if refusal := pbjson.Unmarshal(object, intent); refusal != nil {
				refusal.Message = fmt.Sprintf("intent %d: %s", len(intents)+1, refusal.GetMessage())
				return nil, refusal
			}
			intents = append(intents, intent)
		}
	}
}
