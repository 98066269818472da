package bundle

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/dustin/go-humanize"
)

// deepestArchive is how many archives may lie inside each other.
const deepestArchive = 3

// AddLog adds the end of the log at file, if there is one.
func (b *Bundle) AddLog(name, file string) {
	text, err := readEnd(file)
	if err == nil {
		b.AddText(name, text)
	} else if !errors.Is(err, fs.ErrNotExist) {
		b.LeaveOut(name, err)
	}
}

func readEnd(file string) (string, error) {
	log, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer log.Close()
	// The seek fails for a log that is short enough.
	_, seekErr := log.Seek(-largestFile, io.SeekEnd)
	text, err := io.ReadAll(io.LimitReader(log, largestFile))
	if seekErr == nil {
		// A cut line may hold the end of a secret, which would not be recognised.
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	return string(text), err
}

// AddArchive unpacks the tar.gz at file into a folder, as secrets can't be found in it while it is packed.
func (b *Bundle) AddArchive(name, file string) {
	packed, err := os.Open(file)
	if err != nil {
		b.LeaveOut(name, err)
		return
	}
	defer packed.Close()
	b.addMember(name, packed, 0)
}

func (b *Bundle) addMember(name string, content io.Reader, depth int) {
	var err error
	switch {
	case b.room <= 0:
		err = fmt.Errorf("the bundle has reached %s", humanize.IBytes(largestBundle))
	case strings.HasSuffix(name, ".tar.gz") && depth < deepestArchive:
		err = b.unpack(strings.TrimSuffix(name, ".tar.gz"), content, depth)
	default:
		err = b.addIfText(name, content)
	}
	if err != nil {
		b.LeaveOut(name, err)
	}
}

func (b *Bundle) unpack(name string, packed io.Reader, depth int) error {
	plain, err := gzip.NewReader(packed)
	if err != nil {
		return err
	}
	members := tar.NewReader(io.LimitReader(plain, largestBundle))
	for {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("the rest of it can't be read: %w", err)
		}
		if header.Typeflag == tar.TypeReg {
			// The server chose the name, and whoever unpacks the bundle must not be led out of its folder.
			b.addMember(name+path.Clean("/"+header.Name), members, depth+1)
		}
	}
}

func (b *Bundle) addIfText(name string, content io.Reader) error {
	buffered := bufio.NewReader(content)
	if start, _ := buffered.Peek(1024); bytes.ContainsAny(start, "\x00\x1f") {
		return errors.New("it is not text, so it can't be searched for secrets")
	}
	text, err := io.ReadAll(io.LimitReader(buffered, largestFile))
	if err != nil {
		return err
	}
	if len(text) == largestFile {
		text = fmt.Appendf(text[:bytes.LastIndexByte(text, '\n')+1], "[cut at %s]\n", humanize.IBytes(largestFile))
	}
	b.AddText(name, string(text))
	return nil
}
