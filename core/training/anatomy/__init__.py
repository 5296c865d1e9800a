"""Train the head that finds the lungs and the heart."""
