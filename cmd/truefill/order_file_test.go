package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/truefill/truefill/pkg/bus"
	"github.com/truefill/truefill/pkg/pb"
)

func TestFilesOfIntents(t *testing.T) {
	const a, b = `{"key": "é", "side": "buy", "qty": 0.10}`, `{"key": "b", "side": "SELL"}`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(a + "\r\n" + b + "\r\n")
	for text, want := range map[string]string{
		a + "\n" + b:                            "é b",
		"\ufeff" + a + "\r\n\r\n" + b + "\r\n":  "é b",
		"[\n" + a + ",\n" + b + "\n]":           "é b",
		utf16:                                   "é b",
		" \n":                                   "no intent",
		"[]":                                    "no intent",
		a + "\n\n" + b[:9]:                      "line 3",
		a + "\n" + `{"prise": "1"}`:             "intent 2",
		"[" + a + ", 7]":                        "intent 2",
		"[" + a + ", null]":                     "intent 2",
		`{"key": "` + "\xe9" + `"}`:             "intent 1",
		strings.Repeat("{}", maxFileIntents+1):  "more than 10000",
		a + strings.Repeat(" ", maxFileBytes+1): "16 MiB",
	} {
		path := filepath.Join(t.TempDir(), "intents")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		intents, err := readIntentFile(path)
		got := fmt.Sprint(err)
		if len(intents) == 2 {
			got = intents[0].GetKey() + " " + intents[1].GetKey()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%.80q gave %s, want %s", text, got, want)
		}
	}
}

func TestABatchFitsARequest(t *testing.T) {
	intents := make([]*pb.Intent, 300)
	for i := range intents {
		intents[i] = &pb.Intent{Key: "k"}
	}
	if n := len(nextBatch(intents).GetIntents()); n != bus.MaxBatch {
		t.Errorf("small intents go %d at a time", n)
	}
	for _, intent := range intents {
		intent.ParentId = strings.Repeat("x", 4000)
	}
	if batch := nextBatch(intents); batch.SizeVT() > bus.MaxRequestBytes || len(batch.GetIntents()) < 30 {
		t.Errorf("%d large intents take %d bytes", len(batch.GetIntents()), batch.SizeVT())
	}
	if intents[2].Account = "other"; len(nextBatch(intents).GetIntents()) != 2 {
		t.Error("a batch spans two accounts")
	}
}

func FuzzIntentFile(f *testing.F) {
	f.Add([]byte(`{"key": "a"} [{"qty": 1e-5}]`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if intents, refusal := readIntents(text); (refusal == nil) == (len(intents) == 0) {
			t.Errorf("got %d intents and %v", len(intents), refusal)
		}
	})
}
