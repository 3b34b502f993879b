package service

import (
	"context"

	"retryproof/internal/server/store"
)

// Artifact describes a repair's capsule.
type Artifact struct {
	ID         string `json:"id"`
	ArtifactID string `json:"artifactId"`
	RepairID   string `json:"repairId"`
	Binding
	FileName  string `json:"fileName"`
	MediaType string `json:"mediaType"`
	// Available says that the repair is approved and the capsule made. The other fields are set from then on.
	Available   bool   `json:"available"`
	Bytes       int    `json:"bytes,omitempty"`
	SHA256      string `json:"sha256,omitempty"`
	ReceiptHash string `json:"receiptHash,omitempty"`
}

func artifactOf(r *Repair) *Artifact {
	return &Artifact{ID: r.ArtifactID, ArtifactID: r.ArtifactID, RepairID: r.ID, Binding: r.Binding, FileName: "capsule.zip", MediaType: "application/zip"}
}

func (a *Artifact) resource(content []byte) store.Resource {
	r := resource(KindArtifact, a.ID, a.RepairID, a)
	r.Content = content
	return r
}

// Artifact returns an artifact's metadata.
func (s *Session) Artifact(ctx context.Context, id string) (*Artifact, error) {
	return load[Artifact](s.read(ctx), KindArtifact, id)
}

// Download returns an artifact with its bytes, once its repair is approved.
func (s *Session) Download(ctx context.Context, id string) (*Artifact, []byte, error) {
	artifact, err := s.Artifact(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	if !artifact.Available {
		return nil, nil, unprocessable("REPAIR_NOT_APPROVED", "The capsule is made when its repair is approved: POST /api/v1/repairs/"+artifact.RepairID+"/approve.", Details{"repairId": artifact.RepairID})
	}
	content, err := s.read(ctx).Content(string(KindArtifact), id)
	if err == nil {
		s.audit(ctx, "artifact.download", "artifact", id, "sha256", artifact.SHA256)
	}
	return artifact, content, err
}
