"""The events of users' recordings, from detections or from files that people made or corrected."""
