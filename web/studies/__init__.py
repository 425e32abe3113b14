"""Studies: their files, the recorded turns that some show, and the participants' way through them."""
