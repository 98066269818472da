//go:build bench

package bench

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/sync/errgroup"
)

const (
	downloadsAtOnce  = 12
	rangeConnections = 16
	rangeSize        = 64 << 10
)

// servedImage is one file on one server.
type servedImage struct {
	url  *url.URL
	size int64
}

// imageReader is an HTTP client with as little cost of its own as can be, since it shares the CPUs
// with the server, and its cost would pull every ratio towards 1.
type imageReader struct {
	image  servedImage
	conn   net.Conn
	input  *bufio.Reader
	buffer []byte
}

// readAtOnce runs work on so many connections, which take the images in turn.
func readAtOnce(images []servedImage, connections int, work func(int, *imageReader) error) error {
	var group errgroup.Group
	for i := range connections {
		group.Go(func() error {
			image := images[i%len(images)]
			conn, err := net.Dial("tcp", image.url.Host)
			if err != nil {
				return err
			}
			defer conn.Close()
			return work(i, &imageReader{image, conn, bufio.NewReader(conn), make([]byte, 256<<10)})
		})
	}
	return group.Wait()
}

func downloadAll(images []servedImage) error {
	return readAtOnce(images, downloadsAtOnce, func(_ int, r *imageReader) error { return r.get("", r.image.size) })
}

// readRanges asks every server for the same ranges.
func readRanges(images []servedImage, perConnection int) error {
	return readAtOnce(images, rangeConnections, func(i int, r *imageReader) error {
		random := rand.New(rand.NewPCG(uint64(i), 0))
		for range perConnection {
			first := random.Int64N(r.image.size/rangeSize) * rangeSize
			if err := r.get(fmt.Sprintf("Range: bytes=%d-%d\r\n", first, first+rangeSize-1), rangeSize); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *imageReader) get(header string, want int64) error {
	_, err := fmt.Fprintf(r.conn, "GET %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", r.image.url.Path, r.image.url.Host, header)
	if err != nil {
		return err
	}
	response, err := http.ReadResponse(r.input, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	// The wrapper hides io.Discard's ReadFrom, which would read 8 KiB at a time.
	size, err := io.CopyBuffer(struct{ io.Writer }{io.Discard}, response.Body, r.buffer)
	if err == nil && size != want {
		err = fmt.Errorf("%s: %s with %d bytes, want %d", r.image.url, response.Status, size, want)
	}
	return err
}
