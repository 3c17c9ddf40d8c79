"""The one MapReduce that every stage runs on."""
