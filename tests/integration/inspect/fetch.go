// fetch URL...: prints each page. The first request has $TOKEN.
package main

import (
	"io"
	"log"
	"net/http"
	"os"
)

func main() {
	for i, url := range os.Args[1:] {
		request, _ := http.NewRequest("GET", url, nil)
		if i == 0 {
			request.Header.Set("Authorization", "Bearer "+os.Getenv("TOKEN"))
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			log.Fatal(err)
		}
		io.Copy(os.Stdout, response.Body)
	}
}
