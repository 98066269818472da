package liveiso

import (
	"bytes"
	"io"
	"slices"
)

// Piece is a run of bytes in a file, or in anything else that can be read at an offset.
type Piece struct {
	Source       io.ReaderAt
	Offset, Size int64
}

// View is an image spliced from pieces, without a copy. Its methods never change it.
type View []Piece

// Whole is the view of the first size bytes of source.
func Whole(source io.ReaderAt, size int64) View { return View{{Source: source, Size: size}} }

// Bytes is the view of data.
func Bytes(data []byte) View { return Whole(bytes.NewReader(data), int64(len(data))) }

// Size is the length in bytes.
func (v View) Size() int64 {
	var size int64
	for _, piece := range v {
		size += piece.Size
	}
	return size
}

// Slice returns size bytes from offset on, or as many of them as there are.
func (v View) Slice(offset, size int64) View {
	var slice View
	for _, piece := range v {
		skipped := min(offset, piece.Size)
		offset -= skipped
		if taken := min(size, piece.Size-skipped); taken > 0 {
			slice = append(slice, Piece{piece.Source, piece.Offset + skipped, taken})
			size -= taken
		}
	}
	return slice
}

// ReadAt implements io.ReaderAt.
func (v View) ReadAt(buffer []byte, offset int64) (int, error) {
	filled := 0
	for _, piece := range v.Slice(offset, int64(len(buffer))) {
		n, err := io.ReadFull(piece.Reader(), buffer[filled:][:piece.Size])
		filled += n
		if err == io.EOF {
			err = io.ErrUnexpectedEOF // the source has shrunk
		}
		if err != nil {
			return filled, err
		}
	}
	if filled < len(buffer) {
		return filled, io.EOF
	}
	return filled, nil
}

// Reader reads the piece from its start.
func (p Piece) Reader() io.Reader { return io.NewSectionReader(p.Source, p.Offset, p.Size) }

// span is a place in an image, in bytes.
type span struct{ offset, size int64 }

func (s span) end() int64 { return s.offset + s.size }

func (s span) within(outer span) bool {
	return s.offset >= outer.offset && s.size >= 0 && s.offset <= outer.end() && s.size <= outer.end()-s.offset
}

func (s span) overlaps(other span) bool {
	return max(s.offset, other.offset) < min(s.end(), other.end())
}

func (v View) at(place span) View { return v.Slice(place.offset, place.size) }

// replace puts content, which may be shorter or longer, where place was.
func (v View) replace(place span, content View) View {
	return slices.Concat(v.Slice(0, place.offset), content, v.Slice(place.end(), v.Size()))
}

type zeroSource struct{}

func (zeroSource) ReadAt(buffer []byte, _ int64) (int, error) {
	clear(buffer)
	return len(buffer), nil
}

func zeros(size int64) View { return Whole(zeroSource{}, size) }
