package importer_test

import (
	"testing"

	"github.com/nilsafe/nilsafe/codegen/internal/command/cli"
	"github.com/nilsafe/nilsafe/codegen/internal/testmod"
)

func TestTranscripts(t *testing.T) { testmod.Transcripts(t, cli.Main) }
