package secret

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

// Read returns the secret in a file, without the white space around it.
func Read(path string) (String, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return String{}, err
	}
	value := strings.TrimSpace(string(text))
	if value == "" {
		return String{}, fmt.Errorf("%s is empty", path)
	}
	return New(value), nil
}

// ReadOrCreate returns the secret in a file. Without the file, it stores the one that create makes.
func ReadOrCreate(path string, create func() String) (String, error) {
	if stored, err := Read(path); !errors.Is(err, fs.ErrNotExist) {
		return stored, err
	}
	if err := WriteFile(path, []byte(create().Reveal()+"\n")); err != nil {
		return String{}, err
	}
	return Read(path)
}

// WriteFile replaces a file whole, with mode 0600. renameio.WriteFile would keep the mode of an older file.
func WriteFile(path string, content []byte) error {
	file, err := renameio.TempFile(filepath.Dir(path), path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if _, err := file.Write(content); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
