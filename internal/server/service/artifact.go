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
	Bytes     int    `json:"bytes"`
	SHA256    string `json:"sha256"`
	// Available says that the repair has been approved.
	Available bool `json:"available"`
}

// artifactOf keeps the capsule's bytes from the start, so that an approval need not search again to release them.
func artifactOf(r *Repair, archive []byte) store.Resource {
	row := resource(KindArtifact, r.ArtifactID, r.ID, Artifact{
		ID: r.ArtifactID, ArtifactID: r.ArtifactID, RepairID: r.ID, Binding: r.Binding,
		FileName: "capsule.zip", MediaType: "application/zip", Bytes: len(archive), SHA256: digest(archive), Available: r.Approved,
	})
	row.Content = archive
	return row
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
		return nil, nil, unprocessable("REPAIR_NOT_APPROVED", "Review the repair and approve it first: POST /api/v1/repairs/"+artifact.RepairID+"/approve.", Details{"repairId": artifact.RepairID})
	}
	content, err := s.read(ctx).Content(string(KindArtifact), id)
	if err == nil {
		s.audit(ctx, "artifact.download", "artifact", id, "sha256", artifact.SHA256)
	}
	return artifact, content, err
}
