package tfprovider

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/joiner/joiner/cluster"
)

// home is the cluster that a resource was made for.
type home struct {
	Endpoint string `json:"endpoint"`
	CA       string `json:"ca"`
}

func homeIn(c *cluster.Cluster) home { return home{c.Facts.Endpoint, c.Facts.CA} }

// memory is a resource's private state, which no plan or output shows.
type memory struct {
	Home home `json:"home"`
	// Token is in the userdata, and was minted for it.
	Token string `json:"token,omitempty"`
	// Hashes are those of all userdata so far: a server may run on from an old one.
	Hashes []string `json:"hashes,omitempty"`
}

type privateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

const memoryKey = "joiner"

func recall(ctx context.Context, private privateState, diags *diag.Diagnostics) (m memory) {
	data, problems := private.GetKey(ctx, memoryKey)
	if diags.Append(problems...); data != nil {
		failed(diags, "Damaged state", json.Unmarshal(data, &m))
	}
	return m
}

func (m memory) store(ctx context.Context, private privateState, diags *diag.Diagnostics) {
	diags.Append(private.SetKey(ctx, memoryKey, must(json.Marshal(m)))...)
}
