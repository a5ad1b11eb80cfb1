package venue

import "testing"

func TestText(t *testing.T) {
	for text, want := range map[string]string{"abc": "abc", "abcdef": "abcd", "a\xff": "a\uFFFD", "ab１２": "ab"} {
		if got := Text(text, 4); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}
