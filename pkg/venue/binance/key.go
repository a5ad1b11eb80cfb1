package binance

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"hash"
	"regexp"
	"strings"
)

// key is an API key with either its HMAC secret or its Ed25519 private key.
type key struct {
	apiKey  string
	secret  []byte
	private ed25519.PrivateKey
}

var (
	token = regexp.MustCompile(`^[A-Za-z0-9+/=_.-]{1,256}$`)
	// Unlike encoding/pem, this takes a key whose line breaks an environment variable has flattened.
	armour = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]{1,40})-----(.*?)-----END`)

	errRSA    = errors.New("the Binance secret is an RSA key, which is not supported: use an Ed25519 or HMAC key")
	errPublic = errors.New("the Binance secret is a public key: give the private one")
)

func parseKey(apiKey, secret string) (*key, error) {
	const padding = " \t\r\n\uFEFF"
	apiKey, secret = strings.Trim(apiKey, padding), strings.Trim(secret, padding)
	switch {
	case apiKey == "":
		return nil, errors.New("the Binance API key is empty")
	case secret == "":
		return nil, errors.New("the Binance secret is empty")
	case !token.MatchString(apiKey):
		return nil, errors.New("the Binance API key is too long, or holds spaces, quotes or other characters that no key has")
	}
	label, body := "", secret
	if parts := armour.FindStringSubmatch(secret); parts != nil {
		label, body = parts[1], parts[2]
	}
	// Whatever is not base64 fails every parser below.
	der, _ := base64.StdEncoding.DecodeString(strings.NewReplacer(`\n`, "", `\r`, "", " ", "", "\t", "").Replace(body))
	parsed, err := x509.ParsePKCS8PrivateKey(der)
	switch private := parsed.(type) {
	case ed25519.PrivateKey:
		return &key{apiKey: apiKey, private: private}, nil
	case *rsa.PrivateKey:
		if err == nil {
			return nil, errRSA
		}
	}
	if _, err := x509.ParsePKCS1PrivateKey(der); err == nil || strings.HasPrefix(label, "RSA") {
		return nil, errRSA
	}
	if _, err := x509.ParsePKIXPublicKey(der); err == nil {
		return nil, errPublic
	}
	switch {
	case strings.HasPrefix(label, "ENCRYPTED"):
		return nil, errors.New("the Binance secret is an encrypted key: decrypt it with `openssl pkey`")
	case err == nil || label != "" || !token.MatchString(secret):
		return nil, errors.New("the Binance secret is neither an HMAC secret nor an Ed25519 private key in PKCS#8")
	}
	return &key{apiKey: apiKey, secret: []byte(secret)}, nil
}

// signer signs for one goroutine.
type signer struct {
	key *key
	mac hash.Hash
	sum [sha256.Size]byte
}

func (s *signer) appendSignature(dst, payload []byte) []byte {
	if s.key.private != nil {
		return base64.StdEncoding.AppendEncode(dst, ed25519.Sign(s.key.private, payload))
	}
	if s.mac == nil {
		s.mac = hmac.New(sha256.New, s.key.secret)
	}
	s.mac.Reset()
	s.mac.Write(payload)
	return hex.AppendEncode(dst, s.mac.Sum(s.sum[:0]))
}
