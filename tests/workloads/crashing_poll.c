/* Preloaded into a recorder, it makes it crash in the first round of its loop. */
int *volatile nowhere;

int ppoll(void)
{
    return *nowhere;
}
