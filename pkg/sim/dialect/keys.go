package dialect

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"sync"
)

// Key is an API key of the account, with either an HMAC secret or an Ed25519 public key.
type Key struct {
	APIKey     string
	Secret     string
	Passphrase string
	Public     ed25519.PublicKey
	ReadOnly   bool
}

// Verifier checks a key's signatures. It needs no lock.
type Verifier struct {
	Key
	macs sync.Pool // Keying an HMAC costs as much as using it.
}

type keyedMAC struct {
	hash.Hash
	want, got [sha256.Size]byte
}

// Verifiers returns a verifier for each key, by its APIKey.
func Verifiers(keys ...Key) map[string]*Verifier {
	verifiers := map[string]*Verifier{}
	for _, key := range keys {
		verifiers[key.APIKey] = &Verifier{Key: key, macs: sync.Pool{New: func() any {
			return &keyedMAC{Hash: hmac.New(sha256.New, []byte(key.Secret))}
		}}}
	}
	return verifiers
}

// VerifyHex checks an HMAC-SHA256 signature in hex.
func (k *Verifier) VerifyHex(payload []byte, signature string) bool {
	return k.verifyMAC(payload, signature, hex.AppendDecode)
}

// VerifyBase64 checks an HMAC-SHA256 signature in base64.
func (k *Verifier) VerifyBase64(payload []byte, signature string) bool {
	return k.verifyMAC(payload, signature, base64.StdEncoding.AppendDecode)
}

// VerifyEd25519 checks an Ed25519 signature in base64.
func (k *Verifier) VerifyEd25519(payload []byte, signature string) bool {
	raw, err := base64.StdEncoding.DecodeString(signature)
	return err == nil && k.Public != nil && ed25519.Verify(k.Public, payload, raw)
}

func (k *Verifier) verifyMAC(payload []byte, signature string, decode func(dst, src []byte) ([]byte, error)) bool {
	mac := k.macs.Get().(*keyedMAC)
	defer k.macs.Put(mac)
	mac.Reset()
	mac.Write(payload)
	got, err := decode(mac.got[:0], []byte(signature))
	return err == nil && k.Secret != "" && hmac.Equal(got, mac.Sum(mac.want[:0]))
}
