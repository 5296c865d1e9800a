"""The database, its migrations, the film files and their backup."""
