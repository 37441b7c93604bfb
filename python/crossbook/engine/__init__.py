"""The matching service: gateways, one sequencer, a journal, and publishers that follow it."""
