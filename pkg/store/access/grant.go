package access

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/truefill/truefill/pkg/core/api"
	"github.com/truefill/truefill/pkg/store/bus"
)

// The embedded NATS server's own users. No credential may have their names.
const (
	ServiceUser = "truefill"
	SystemUser  = "system"
)

// ErrNoGrant means that no credential has the name.
var ErrNoGrant = errors.New("there is no such credential")

// Grants finds a credential's grant as it is now, or fails with ErrNoGrant.
type Grants interface {
	Grant(name string) (Grant, error)
}

// Revoked reports whether a grant is gone, or has been replaced. It is false
// while grants cannot be read: a strategy must not lose its cancels to that.
func Revoked(grants Grants, g Grant) bool {
	now, err := grants.Grant(g.Name)
	return errors.Is(err, ErrNoGrant) || err == nil && now.Hash != g.Hash
}

// Grant is what the server keeps of a credential: all but its secret.
type Grant struct {
	Name     string   `json:"name"`
	Role     Role     `json:"role"`
	Accounts []string `json:"accounts"`
	// Hash is the secret's, in the form that a NATS configuration takes too.
	Hash      string    `json:"hash,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	// OwnSQL is false for a credential from before each had its own ClickHouse login, which may know the shared one.
	OwnSQL bool `json:"own_sql,omitempty"`
}

// NewGrant makes a grant, and the only copy of its secret.
func NewGrant(name string, role Role, accounts []string) (Grant, Password, error) {
	secret := rand.Text()
	// The secret has 128 random bits, so a higher cost would only slow logins.
	hash, err := bcrypt.GenerateFromPassword([]byte(secret), bcrypt.MinCost)
	g := Grant{Name: name, Role: role, Accounts: accounts, Hash: string(hash), CreatedAt: time.Now().UTC().Truncate(time.Second), OwnSQL: true}
	return g, Password(secret), errors.Join(err, g.Check())
}

// Check refuses a grant whose names could widen the subjects that they enter.
func (g Grant) Check() error {
	if err := api.CheckName(g.Name); err != nil {
		return fmt.Errorf("the name %w", err)
	}
	switch {
	case strings.EqualFold(g.Name, ServiceUser), strings.EqualFold(g.Name, SystemUser):
		return fmt.Errorf("the name %s is reserved for Truefill's own login", g.Name)
	case g.Role != Strategy && g.Role != Operator && g.Role != Analyst:
		return fmt.Errorf("the role is %.20q: choose from strategy, operator, analyst", g.Role)
	case len(g.Accounts) == 0: // NATS reads an empty list of rights as every right.
		return errors.New("a credential needs at least one account")
	}
	for _, account := range g.Accounts {
		if err := api.CheckName(account); err != nil {
			return fmt.Errorf("the account %w", err)
		}
	}
	return nil
}

// Admits reports whether secret is the grant's. It takes about a millisecond.
func (g Grant) Admits(secret Password) bool {
	return bcrypt.CompareHashAndPassword([]byte(g.Hash), []byte(secret)) == nil
}

// Credential returns the grant's credential, without the server's addresses.
func (g Grant) Credential(secret Password) Credential {
	return Credential{Name: g.Name, Secret: secret, Role: g.Role, Accounts: g.Accounts}
}

// Verbs lists the calls that a role may make.
func (r Role) Verbs() []api.Verb {
	reads := slices.Concat(api.Queries, []api.Verb{api.Quote, api.Feed, api.Ping, api.Projection})
	switch r {
	case Operator:
		return slices.Concat(api.Writes, reads)
	case Strategy:
		return slices.DeleteFunc(slices.Concat(api.Writes, reads), func(v api.Verb) bool { return slices.Contains(api.OperatorsOnly, v) })
	}
	return reads
}

// Subjects lists the only subjects that a checked grant may publish and subscribe to.
//
// NATS does not check a request's reply subject against its caller's rights, so
// nothing that the server itself answers may be added, not even to read: the
// answer could be steered into the ledger. Our services answer only under
// _INBOX, where another's subjects end in a token that cannot be guessed.
func (g Grant) Subjects() (publish, subscribe []string) {
	credential := g.Credential("")
	strategy := cmp.Or(credential.Strategy(), "*")
	subscribe = []string{credential.InboxPrefix() + ".>"}
	for _, account := range g.Accounts {
		for _, verb := range g.Role.Verbs() {
			if verb == api.Acknowledge { // The ledger records the name in its subject.
				publish = append(publish, verb.Subject(account, g.Name))
			} else {
				publish = append(publish, verb.Subject(account, strategy))
			}
		}
		subscribe = append(subscribe, bus.FeedSubject(account, strategy, "*"))
		if g.Role != Strategy {
			subscribe[len(subscribe)-1] = "orders." + account + ".>"
		}
	}
	return publish, subscribe
}

// NATSUser is the grant as an entry of the `users` list in a NATS server's configuration.
func (g Grant) NATSUser() string {
	publish, subscribe := g.Subjects()
	return Rights{publish, subscribe}.NATSUser(g.Name, g.Hash)
}
