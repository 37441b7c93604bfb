//! Decoders for each venue, and the books that they keep.
