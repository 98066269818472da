package imagecache

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const idLength = 32

// Entry remembers what a name resolved to, so that no server need be asked again.
type Entry struct {
	ID   string `json:"-"`
	Name string `json:"name"`
	// Source is for people, and holds no credentials.
	Source string `json:"source"`
	SHA256 string `json:"sha256"`
	// Parts are the other blobs that belong to it: a container image's config and layers.
	Parts  []string  `json:"parts,omitempty"`
	Size   int64     `json:"size"`
	Stored time.Time `json:"stored"`
}

// ID turns the words that say what was looked up into the name of an entry.
func ID(words ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(words, "\n"))))[:idLength]
}

// FileID names the entry for a file that is published with the given SHA-256, packed or not.
func FileID(sum string) string { return ID("file", sum) }

func (e Entry) blobs() []string { return append([]string{e.SHA256}, e.Parts...) }

func entryFile(id string) string { return filepath.Join(entriesFolder, id+".json") }

func entryID(fileName string) (id string, isEntry bool) {
	id, isJSON := strings.CutSuffix(fileName, ".json")
	return id, isJSON && isHex(id, idLength)
}

// Recall returns the entry with the given ID. A damaged one counts as forgotten.
func (c *Cache) Recall(id string) (Entry, bool) {
	entry, err := c.readEntry(id)
	return entry, err == nil
}

// Remember stores entry, unless the cache knows as much already.
func (c *Cache) Remember(entry Entry) error {
	if old, found := c.Recall(entry.ID); found && old.Name == entry.Name && slices.Equal(old.blobs(), entry.blobs()) {
		return nil
	}
	if entry.Stored.IsZero() {
		entry.Stored = time.Now().UTC().Truncate(time.Second)
	}
	text, err := json.MarshalIndent(entry, "", "  ")
	if err != nil {
		return err
	}
	if err := c.writeFile(entryFile(entry.ID), append(text, '\n')); !isReadOnly(err) {
		return c.explain(err)
	}
	return nil
}

// Entries returns all entries by name, with an error for those that are damaged.
func (c *Cache) Entries() ([]Entry, error) {
	names, err := c.list(entriesFolder)
	problems := []error{err}
	entries := []Entry{}
	for _, name := range names {
		id, isEntry := entryID(name)
		if !isEntry {
			continue
		}
		if entry, err := c.readEntry(id); err != nil {
			problems = append(problems, err)
		} else {
			entries = append(entries, entry)
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Source, b.Source))
	})
	return entries, errors.Join(problems...)
}

func (c *Cache) readEntry(id string) (Entry, error) {
	path := c.path(entryFile(id))
	text, err := os.ReadFile(path)
	if err != nil {
		return Entry{}, err
	}
	entry, sound := parseEntry(id, text)
	if !sound {
		return Entry{}, fmt.Errorf("%s is %w", path, ErrDamaged)
	}
	return entry, nil
}

func parseEntry(id string, text []byte) (entry Entry, sound bool) {
	entry.ID = id
	if json.Unmarshal(text, &entry) != nil {
		return Entry{}, false
	}
	return entry, !slices.ContainsFunc(entry.blobs(), func(sum string) bool { return !ValidSum(sum) })
}

func (c *Cache) list(folder string) ([]string, error) {
	open, err := os.Open(c.path(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer open.Close()
	names, err := open.Readdirnames(0)
	slices.Sort(names)
	return names, err
}

// Paths returns the files, relative to a cache's folder, that make a whole cache of just these entries.
func Paths(entries []Entry) []string {
	paths := []string{formatFile}
	for _, entry := range entries {
		paths = append(paths, entryFile(entry.ID))
		for _, sum := range entry.blobs() {
			paths = append(paths, filepath.Join(blobsFolder, sum))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
