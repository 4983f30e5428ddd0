package sandbox

import (
	"encoding/binary"
	"strings"
)

// protobufMagic starts a body from client-go, and so from eksctl, which sends protobuf but accepts JSON in return.
const protobufMagic = "k8s\x00"

// protobufMetadata reads the metadata of an object in Kubernetes' protobuf envelope.
func protobufMetadata(envelope string) ServiceAccount {
	const rawObject, objectMetadata, name, labels, annotations = 2, 1, 1, 11, 12
	metadata := protobufField(protobufField(envelope, rawObject), objectMetadata)
	return ServiceAccount{
		Name:        protobufField(metadata, name),
		Labels:      protobufMap(metadata, labels),
		Annotations: protobufMap(metadata, annotations),
	}
}

func protobufMap(message string, number uint64) map[string]string {
	const key, value = 1, 2
	entries := map[string]string{}
	for _, entry := range protobufFields(message, number) {
		entries[protobufField(entry, key)] = protobufField(entry, value)
	}
	return entries
}

func protobufField(message string, number uint64) string {
	return strings.Join(protobufFields(message, number), "")
}

// protobufFields returns the values of a field of strings or messages. Metadata
// holds only those and varints, which are skipped.
func protobufFields(message string, number uint64) []string {
	const varint = 0
	var values []string
	for reader := strings.NewReader(message); ; {
		tag, _ := binary.ReadUvarint(reader) // at the end, the next read fails too
		size, err := binary.ReadUvarint(reader)
		if err == nil && tag&7 == varint {
			continue
		}
		rest := message[len(message)-reader.Len():]
		if err != nil || size > uint64(len(rest)) {
			return values
		}
		if tag>>3 == number {
			values = append(values, rest[:size])
		}
		reader.Reset(rest[size:])
	}
}
