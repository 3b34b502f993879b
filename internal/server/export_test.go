package server

import "database/sql"

func (s *Server) DB() *sql.DB { return s.store.DB() }
