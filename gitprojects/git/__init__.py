"""The only package that runs git or edits files in the git directory."""
