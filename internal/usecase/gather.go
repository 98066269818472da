package usecase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/metalstrap/metalstrap/internal/installconfig"
	"github.com/metalstrap/metalstrap/internal/journal"
	"github.com/metalstrap/metalstrap/internal/support"
)

// GatherOptions is a request for a support bundle.
type GatherOptions struct {
	Target
	// Output is the file to create. By default it is named after the time, in the working directory.
	Output string
	// Version is that of this program.
	Version string
	Say     func(string)
}

// Gather writes a support bundle, and returns its path. It asks the daemon, and failing that reads the state folder.
func Gather(ctx context.Context, o GatherOptions) (string, error) {
	path := cmp.Or(o.Output, time.Now().Format("metalstrap-bundle-20060102-150405.tar.gz"))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", BadInputUnlessMachine(fmt.Errorf("%w; name a new file with --output", err))
	}
	if err := errors.Join(o.write(ctx, file), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(path))
	}
	return path, nil
}

func (o GatherOptions) write(ctx context.Context, out io.Writer) error {
	l, err := newLocator(o.Target)
	if err != nil {
		return err
	}
	archive, askErr := l.bundle(ctx)
	if askErr == nil {
		_, err := out.Write(archive)
		return err
	}
	if _, misused := errors.AsType[InputError](askErr); misused || ctx.Err() != nil {
		return askErr
	}
	if !l.folder.Has(journal.FileName, journal.DaemonLog, journal.PreflightFile, journal.InspectDir) {
		return fmt.Errorf("there is nothing to gather: no preflight, inspect or serve has run with %s, "+
			"and the daemon can't be asked: %w", l.folder, askErr)
	}
	o.Say(fmt.Sprintf("warning: %s; reading %s instead", askErr, l.folder))
	evidence := support.Evidence{Folder: l.folder, CredentialsDir: l.credentialsDir(), Version: o.Version}
	if directory, err := installconfig.Load(o.Dir, o.ConfigPath); err != nil {
		o.Say("warning: the bundle has no config: " + err.Error())
	} else {
		evidence.Config = directory.ConfigText
	}
	return evidence.WriteBundle(out)
}

func (l *locator) bundle(ctx context.Context) ([]byte, error) {
	// A daemon that hangs is found out here in seconds, while a bundle may rightly take minutes.
	endpoint, _, err := l.ask(ctx)
	if err != nil {
		return nil, err
	}
	return endpoint.Bundle(ctx)
}
