//! Many pairs and users behind one sequence of events.
