package engine

import "time"

// Location returns the time zone in which the site's workflow runs.
func (s *Site) Location() *time.Location { return s.flow.location }
