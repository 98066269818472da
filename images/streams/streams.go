// Package streams holds the CoreOS streams that --stream knows by name.
package streams

import (
	_ "embed"
	"encoding/json"
)

//go:embed streams.json
var table string

// URLs returns each stream's URL by its name.
func URLs() map[string]string {
	var urls map[string]string
	if err := json.Unmarshal([]byte(table), &urls); err != nil {
		panic(err)
	}
	return urls
}
