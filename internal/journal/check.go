package journal

import "path/filepath"

// Check fails where Open would, and changes no journal.
func Check(options Options) error {
	lock, err := lockFolder(options.Dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if !options.Reinstall {
		_, err = load(filepath.Join(options.Dir, FileName), lock, options)
	}
	return err
}
