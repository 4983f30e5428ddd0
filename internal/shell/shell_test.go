package shell

import (
	"os/exec"
	"strings"
	"testing"
)

func TestEachWordStaysOneWord(t *testing.T) {
	words := []string{"plain", "", "a b", "it's", `{"a":"$(b)"}`, "`c`;d", "*"}
	printed, err := exec.Command("sh", "-c", `printf '%s\n' `+Join(words...)).Output()
	if want := strings.Join(words, "\n") + "\n"; err != nil || string(printed) != want {
		t.Errorf("the shell printed %q, want %q: %v", printed, want, err)
	}
}
