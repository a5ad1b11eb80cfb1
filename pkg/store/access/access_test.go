package access

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestSecretSavedOnWindows(t *testing.T) {
	for _, saved := range []string{"ab\n", "\uFEFFab\r\n", "\xff\xfea\x00b\x00\r\x00\n\x00"} {
		path := filepath.Join(t.TempDir(), "secret")
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := (Secret{File: path}).Read(); got != "ab" {
			t.Errorf("%q was read as %q, %v", saved, got, err)
		}
	}
}

func TestWhoMayUseTheOperatorsVerbs(t *testing.T) {
	for role, want := range map[Role]string{
		Operator: "truefill.transfer.a.* truefill.flatten.a.* truefill.reconcile.a.* truefill.acknowledge.a.me truefill.import.a.*",
		Strategy: "truefill.flatten.a.me",
		Analyst:  "",
	} {
		publish, _ := Grant{Name: "me", Role: role, Accounts: []string{"a"}}.Subjects()
		got := regexp.MustCompile(`truefill\.(transfer|flatten|reconcile|acknowledge|import)\S*`).FindAllString(strings.Join(publish, " "), -1)
		if strings.Join(got, " ") != want {
			t.Errorf("%s publishes to %q", role, got)
		}
	}
}

func TestPasswordIsEscapedIntoTheDSN(t *testing.T) {
	login := ClickHouse{URL: "clickhouse://writer@host:9000/db", Password: Secret{Env: "TEST_PASSWORD"}}
	if _, err := login.DSN(); err == nil || !strings.Contains(err.Error(), "TEST_PASSWORD is not set") {
		t.Errorf("got %v, want the missing variable named", err)
	}
	t.Setenv("TEST_PASSWORD", "a/b@c")
	if got, err := login.DSN(); got != "clickhouse://writer:a%2Fb%40c@host:9000/db" {
		t.Errorf("got %q, %v", got, err)
	}
}
