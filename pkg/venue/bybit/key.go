package bybit

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/truefill/truefill/pkg/venue"
	"github.com/truefill/truefill/pkg/venue/scan"
)

// key is an API key and its HMAC secret.
type key struct{ id, secret string }

func parseKey(id, secret string) (key, error) {
	k := key{id: strings.TrimSpace(id), secret: strings.TrimSpace(secret)}
	unfit := func(r rune) bool { return r > unicode.MaxASCII || r == ' ' || !unicode.IsPrint(r) }
	switch {
	case k.id == "" || k.secret == "":
		return key{}, errors.New("a Bybit account needs an API key and its secret")
	case strings.Contains(k.secret, "PRIVATE KEY"):
		return key{}, errors.New("self-generated (RSA) Bybit keys are not supported: create a system-generated key")
	case strings.ContainsFunc(k.id+k.secret, unfit):
		return key{}, errors.New("the Bybit API key or its secret holds a space, or a character that no key has")
	}
	return k, nil
}

func (k key) sign(parts ...string) string {
	mac := hmac.New(sha256.New, []byte(k.secret))
	for _, part := range parts {
		mac.Write([]byte(part))
	}
	return hex.EncodeToString(mac.Sum(nil))
}

// header signs a query string or a body, exactly as it is sent.
func (k key) header(payload string, signedAt, deadline time.Time) http.Header {
	timestamp := strconv.FormatInt(signedAt.UnixMilli(), 10)
	window := strconv.FormatInt(windowMillis(signedAt, deadline), 10)
	return http.Header{
		"X-Bapi-Api-Key": {k.id}, "X-Bapi-Timestamp": {timestamp}, "X-Bapi-Recv-Window": {window},
		"X-Bapi-Sign": {k.sign(timestamp, k.id, window, payload)},
	}
}

// windowMillis is never 0, which Bybit might take for its default of 5 s.
func windowMillis(signedAt, deadline time.Time) int64 {
	return max(deadline.UnixMilli()-signedAt.UnixMilli(), 1)
}

// login is the first message on a private socket.
func (k key) login(expires time.Time) []byte {
	millis := strconv.FormatInt(expires.UnixMilli(), 10)
	message := scan.AppendString([]byte(`{"op":"auth","args":[`), k.id)
	return append(message, ","+millis+`,"`+k.sign("GET/realtime", millis)+`"]}`...)
}

// words reads a message of the venue's. Bybit quotes the text that a refused signature should cover, and that holds the key.
func (k key) words(message scan.Value) string {
	return venue.Text(strings.ReplaceAll(string(message.Bytes()), k.id, "(hidden)"), venue.MaxMessage)
}
