package liveiso

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
)

// A hybrid ISO is also a disk, with partition tables that count in blocks.
const blockSize = 512

func (c cut) moveBlock(block int64) int64 { return c.move(block*blockSize) / blockSize }

func (r *remover) masterBootRecord(block []byte) error {
	if string(block[510:]) != "\x55\xaa" {
		return nil
	}
	for entry := range slices.Chunk(block[446:510], 16) {
		start := uint32At(entry, 8)
		end := start + uint32At(entry, 12)
		if r.cut.moveBlock(end) == end {
			continue
		}
		start, end = r.cut.moveBlock(start), r.cut.moveBlock(end)
		putCHS(entry[1:], start)
		putCHS(entry[5:], end-1)
		binary.LittleEndian.PutUint32(entry[8:], uint32(start))
		binary.LittleEndian.PutUint32(entry[12:], uint32(end-start))
	}
	return nil
}

// putCHS writes a block's address in isohybrid's geometry of 64 heads and 32 sectors.
func putCHS(field []byte, block int64) {
	cylinder := min(block/(64*32), 1023)
	field[0] = byte(block / 32 % 64)
	field[1] = byte(block%32 + 1 | cylinder>>8<<6)
	field[2] = byte(cylinder)
}

// Fields of a GPT header, and of an entry.
const (
	gptHeaderSize   = 12
	gptHeaderSum    = 16
	gptOwnBlock     = 24
	gptOtherBlock   = 32
	gptLastUsable   = 48
	gptEntriesBlock = 72
	gptEntryCount   = 80
	gptEntrySize    = 84
	gptEntriesSum   = 88

	gptEntryFirst = 32
	gptEntryLast  = 40
)

// partitionTables corrects the GPT, if there is one, and its backup at the end of the image.
func (r *remover) partitionTables(primary []byte) error {
	if !bytes.HasPrefix(primary, []byte("EFI PART")) {
		return nil
	}
	err := r.edit(span{uint64At(primary, gptOtherBlock) * blockSize, blockSize}, r.partitionTable)
	if err == nil {
		err = r.partitionTable(primary)
	}
	if err != nil {
		return fmt.Errorf("its GPT: %w", err)
	}
	return nil
}

func (r *remover) partitionTable(header []byte) error {
	size := uint32At(header, gptHeaderSize)
	entrySize, count := uint32At(header, gptEntrySize), uint32At(header, gptEntryCount)
	if !bytes.HasPrefix(header, []byte("EFI PART")) || size > blockSize || entrySize != 128 {
		return errors.New("a header is malformed")
	}
	err := r.edit(span{uint64At(header, gptEntriesBlock) * blockSize, count * entrySize}, func(entries []byte) error {
		for entry := range slices.Chunk(entries, int(entrySize)) {
			r.moveFirst(entry, gptEntryFirst)
			r.moveLast(entry, gptEntryLast)
		}
		binary.LittleEndian.PutUint32(header[gptEntriesSum:], crc32.ChecksumIEEE(entries))
		return nil
	})
	for _, field := range []int{gptOwnBlock, gptOtherBlock, gptEntriesBlock} {
		r.moveFirst(header, field)
	}
	r.moveLast(header, gptLastUsable)
	clear(header[gptHeaderSum:][:4])
	binary.LittleEndian.PutUint32(header[gptHeaderSum:], crc32.ChecksumIEEE(header[:size]))
	return err
}

func (r *remover) moveFirst(data []byte, field int) {
	binary.LittleEndian.PutUint64(data[field:], uint64(r.cut.moveBlock(uint64At(data, field))))
}

// moveLast is for a block that is the last of a range, and may itself be cut.
func (r *remover) moveLast(data []byte, field int) {
	binary.LittleEndian.PutUint64(data[field:], uint64(r.cut.moveBlock(uint64At(data, field)+1)-1))
}
