package bundle

import (
	"encoding/json"
	"regexp"
)

var jsonString = regexp.MustCompile(`"(\\.|[^"\\])*":?`)

// AddJSON masks only inside the value's strings, so that the file stays JSON with its keys whatever a password is.
func (b *Bundle) AddJSON(name string, value any) {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		b.LeaveOut(name, err)
		return
	}
	text = jsonString.ReplaceAllFunc(text, func(quoted []byte) []byte {
		var plain string
		if isKey := json.Unmarshal(quoted, &plain) != nil; isKey {
			return quoted
		}
		masked, _ := json.Marshal(b.mask(plain))
		return masked
	})
	b.write(name, string(text)+"\n")
}
