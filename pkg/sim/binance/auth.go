package binance

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"sync"

	"github.com/truefill/truefill/pkg/sim/exchange"
)

// Key is an API key of the account, with either an HMAC secret or an Ed25519 public key.
type Key struct {
	APIKey   string
	Secret   string
	Public   ed25519.PublicKey
	ReadOnly bool
}

type apiKey struct {
	Key
	macs sync.Pool // Keying an HMAC costs as much as using it.
}

type keyedMAC struct {
	hash.Hash
	want, got [sha256.Size]byte
}

func newAPIKey(key Key) *apiKey {
	return &apiKey{Key: key, macs: sync.Pool{New: func() any { return &keyedMAC{Hash: hmac.New(sha256.New, []byte(key.Secret))} }}}
}

func (k *apiKey) verify(payload []byte, signature string) bool {
	if k.Public != nil {
		raw, err := base64.StdEncoding.DecodeString(signature)
		return err == nil && ed25519.Verify(k.Public, payload, raw)
	}
	mac := k.macs.Get().(*keyedMAC)
	defer k.macs.Put(mac)
	mac.Reset()
	mac.Write(payload)
	got, err := hex.AppendDecode(mac.got[:0], []byte(signature))
	return err == nil && hmac.Equal(got, mac.Sum(mac.want[:0]))
}

// authenticate checks a signature. It needs no lock.
func (s *Server) authenticate(r *request, name string, payload []byte) {
	key := s.keys[name]
	switch {
	case name == "":
		r.fail(errKeyFormat)
	case key == nil:
		r.fail(errKeyRefused)
	case r.values[pSignature] == "":
		r.fail(missing(pSignature))
	case !key.verify(payload, r.values[pSignature]):
		r.fail(errSignature)
	default:
		r.key = key
	}
}

const (
	second            = exchange.Time(1_000_000)
	defaultRecvWindow = 5 * second
	maxRecvWindow     = 60 * second
)

// authorize makes the checks of a signed call. It runs with the engine in hand,
// so any time that the request spent queueing counts towards its age.
func (r *request) authorize(now exchange.Time) {
	trades := r.method.call == exchange.PlaceCall || r.method.call == exchange.CancelCall || r.method.name == "order.test"
	if r.key == nil {
		r.fail(errUnauthorized)
	} else if r.key.ReadOnly && trades {
		r.fail(errKeyRefused)
	}
	if r.method.access == loggedOn {
		return
	}
	r.require(pTimestamp)
	sent, _ := r.moment(pTimestamp)
	window := defaultRecvWindow
	if r.has(pRecvWindow) {
		window = exchange.Time(r.amount(pRecvWindow) / (exchange.Unit / 1000))
	}
	switch {
	case window > maxRecvWindow:
		r.fail(bad(-1131, "recvWindow must be less than 60000."))
	case sent >= now+second:
		r.fail(errTooNew)
	case now-sent > window:
		r.fail(errTooOld)
	}
}
