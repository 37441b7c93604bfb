"""What an operator does with a whole journal: verify, rebuild, back up and export."""
