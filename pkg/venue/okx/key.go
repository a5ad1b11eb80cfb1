package okx

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/truefill/truefill/pkg/venue"
	"github.com/truefill/truefill/pkg/venue/scan"
)

// key is the three parts of an API key.
type key struct{ id, secret, passphrase string }

func parseKey(config venue.Config) (key, error) {
	const padding = " \t\r\n\uFEFF"
	k := key{strings.Trim(config.APIKey, padding), strings.Trim(config.Secret, padding), strings.Trim(config.Passphrase, padding)}
	switch {
	case k.id == "":
		return key{}, errors.New("the OKX API key is empty")
	case k.secret == "":
		return key{}, errors.New("the OKX secret is empty")
	case k.passphrase == "":
		return key{}, errors.New("the OKX passphrase is empty: give the one that was chosen when the key was made")
	case strings.ContainsFunc(k.id+k.secret, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII || r == '"' }):
		return key{}, errors.New("the OKX API key or its secret holds spaces, quotes or other characters that no key has")
	case strings.ContainsFunc(k.passphrase, unicode.IsControl):
		return key{}, errors.New("the OKX passphrase holds a line break or another control character")
	}
	return k, nil
}

func (k key) sign(text string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(k.secret))
	mac.Write([]byte(text))
	mac.Write(body)
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// signInto signs a REST call. target is its path and query, exactly as they are sent.
func (k key) signInto(header http.Header, at time.Time, method, target string, body []byte) {
	timestamp := at.UTC().Format("2006-01-02T15:04:05.000Z")
	header.Set("Ok-Access-Key", k.id)
	header.Set("Ok-Access-Passphrase", k.passphrase)
	header.Set("Ok-Access-Timestamp", timestamp)
	header.Set("Ok-Access-Sign", k.sign(timestamp+method+target, body))
}

// login is the first message on a private socket.
func (k key) login(at time.Time) []byte {
	seconds := strconv.FormatInt(at.Unix(), 10)
	message := scan.AppendString([]byte(`{"op":"login","args":[{"apiKey":`), k.id)
	message = scan.AppendString(append(message, `,"passphrase":`...), k.passphrase)
	return append(message, `,"timestamp":"`+seconds+`","sign":"`+k.sign(seconds+"GET/users/self/verify", nil)+`"}]}`...)
}

// words reads a message of the venue's. OKX quotes a frame that it cannot read, and a login's holds the passphrase.
func (k key) words(message scan.Value) string {
	text := string(message.Bytes())
	if before, _, quotes := strings.Cut(text, "{"); quotes && strings.Contains(text, "passphrase") {
		text = before
	}
	return venue.Text(strings.NewReplacer(k.passphrase, "(hidden)", k.id, "(hidden)").Replace(text), venue.MaxMessage)
}
