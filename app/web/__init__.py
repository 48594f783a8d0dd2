"""What all routes share: the guard, request bodies, paging, errors and downloads."""
